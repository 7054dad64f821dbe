# `ingest` runs every time and writes the same bytes when nothing changed, so the rest is skipped.
# Its files under setup/ name the weights, the library versions and the shared code that each stage uses.
stages:
  ingest:
    cmd: python pipeline ingest
    always_changed: true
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
        - pipeline/emofuse/stages/prepare.py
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
      - pipeline/emofuse/stages/split.py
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
        - features/index/setup/${key}.json
        - features/folds/fitting/${key}.json
        - pipeline/emofuse/cache
        - pipeline/emofuse/stages/extract.py
      params:
        - ${key}
        - precision
      outs:
        - features/${key}

  unimodal:
    cmd: python pipeline unimodal
    deps: &training
      - features/video
      - features/audio
      - features/text
      - features/folds/labels.json
      - features/index/setup/training.json
      - pipeline/emofuse/networks
      - pipeline/emofuse/training
      - pipeline/emofuse/stages/train.py
    params: [seeds, context, network, training, baselines]
    outs: [models/unimodal]

  fusion:
    cmd: python pipeline fusion
    deps: *training
    params: [seeds, context, network, training, fusion, attention]
    outs: [models/fusion]

  mnn:
    cmd: python pipeline mnn
    deps: *training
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
      - pipeline/emofuse/reporting
      - pipeline/emofuse/stages/report.py
    params: [report]
    outs:
      - reports/index.html
      - reports/scores.csv
      - reports/classes.csv
      - reports/predictions.csv
      - reports/unlabelled.csv
      - reports/problems.csv
      - reports/plots
    metrics:
      - reports/metrics.json: {cache: false}

plots:
  - reports/plots/confusion: {template: confusion, x: predicted, y: actual}
  - reports/plots/learning: {x: epoch, y: [train_loss, dev_loss], y_label: loss}
