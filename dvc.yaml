# `plan` and `ingest` run every time and write the same bytes when nothing changed, so the rest is skipped.
# A stage's file in features/plan holds its params and a hash of the code that it uses.
# Those in features/index/setup name the weights, the library versions, and the code of preparation and extractors.
stages:
  plan:
    cmd: python pipeline plan
    always_changed: true
    outs:
      # It first checks that the outputs hold none of your files, so DVC must delete nothing before it.
      - features/plan: {persist: true}

  ingest:
    cmd: python pipeline ingest
    always_changed: true
    deps: [features/plan/ingest.json]
    params: [data, layout, corpus, splits, extractors, tuning]
    outs: [features/index]

  prepare:
    foreach:
      frames: {modality: video}
      waveforms: {modality: audio}
      transcripts: {modality: text}
    do:
      cmd: python pipeline prepare ${key}
      deps:
        - features/index/${item.modality}.json
        - features/index/setup/${key}.json
        - features/index/retries/${key}.json
        - features/plan/prepare-${key}.json
      params:
        - ${key}
        - corpus.max_failed
      outs:
        - features/prepared/${key}

  split:
    cmd: python pipeline split
    deps:
      - features/index
      - features/prepared
      - features/plan/split.json
    params: [splits]
    outs: [features/folds]

  extract:
    foreach:
      video: {input: frames}
      audio: {input: waveforms}
      text: {input: transcripts}
    do:
      cmd: python pipeline extract ${key}
      deps:
        - features/prepared/${item.input}
        - features/index/setup/${item.input}.json
        - features/index/setup/${key}.json
        - features/folds/fitting/${key}.json
        - features/plan/extract-${key}.json
      params:
        - ${key}
        - precision
      outs:
        - features/${key}

  unimodal:
    cmd: python pipeline unimodal
    deps:
      - features/video
      - features/audio
      - features/text
      - features/folds/labels.json
      - features/index/setup/training.json
      - features/plan/unimodal.json
    params: [seeds, context, network, training, baselines]
    outs: [models/unimodal]

  fusion:
    cmd: python pipeline fusion
    deps:
      - features/video
      - features/audio
      - features/text
      - features/folds/labels.json
      - features/index/setup/training.json
      - features/plan/fusion.json
    params: [seeds, context, network, training, fusion, attention]
    outs: [models/fusion]

  mnn:
    cmd: python pipeline mnn
    deps:
      - features/video
      - features/audio
      - features/text
      - features/folds/labels.json
      - features/index/setup/training.json
      - features/plan/mnn.json
    params: [seeds, context, network, training]
    outs: [models/mnn]

  report:
    cmd: python pipeline report
    deps:
      - features/index
      - features/prepared
      - features/folds
      - features/video
      - features/audio
      - features/text
      - models/unimodal
      - models/fusion
      - models/mnn
      - features/plan/report.json
    params: [report, data]
    outs:
      # The page shows faces. Outside DVC's cache, and ignored by git, it is never pushed.
      - reports/index.html: {cache: false}
      - reports/scores.csv
      - reports/classes.csv
      - reports/subgroups.csv
      - reports/predictions.csv
      - reports/unlabelled.csv
      - reports/problems.csv
      - reports/plots/confusion
      - reports/plots/calibration
      - reports/plots/learning
    metrics:
      - reports/metrics.json: {cache: false}
      - reports/test_set.json: {cache: false}

plots:
  - reports/plots/confusion: {template: confusion, x: predicted, y: actual}
  - reports/plots/calibration: {template: scatter, x: predicted, y: observed}
  - reports/plots/learning: {x: epoch, y: [train_loss, dev_loss], y_label: loss}
