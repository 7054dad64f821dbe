# Change these here, or for one experiment: dvc exp run -S fusion=hadamard
data: demo          # the synthetic demo, or any folder, absolute or relative to the project
layout: manifest    # manifest | class_folders | pattern | meld | iemocap | mmsa | ravdess | emodb | crema_d | banglaser | your own
corpora: {}         # several, in place of data and layout: {NAME: {data: FOLDER, layout: NAME, use: both | train | test | none}}
video: [dinov2]     # extractors per modality; several are combined; [] leaves the modality out
audio: [whisper]    # `emofuse extractors` lists them
text: [xlmr]        # NAME_tuned is a text encoder fine-tuned on the training rows
task: classification  # classification | regression | multilabel
metric: auto        # ranks, gates and heads the report: a key of metrics.json; auto is weighted_f1, or mae for regression
fusion: concat      # concat | sum | average | hadamard | gated | tfn | lmf | mult | your own file's name
attention: both     # both (six pairs) | forward (AV, AT, VT) | reverse (VA, TA, TV) | none
seeds: 3            # networks per fold, whose answers are averaged; each holds out other dev speakers
context: none       # the turns of its dialogue that a model reads beside a clip: none | past | both
adapt: none         # none | speaker (learn what is usual for each) | corpus (centre each); both read unlabelled test clips
reference_clips: all  # with adapt: speaker, how many of its speaker's other clips each clip is adapted from
baselines: []       # also score these: svm (early fusion), bimodal (text and audio, concatenated)
precision: auto     # of extraction: auto (the fastest here) | float32 | bfloat16 | float16 | int8

corpus:
  encoding: utf-8   # of the manifest and .txt files
  columns: {}       # your names for our columns, such as {label: Emotion} or {label: [valence, arousal]}; null ignores one
  labels: {}        # merge or drop labels, such as {calm: neutral, other: null}
  sheet: null       # the sheet to read, where a workbook has several that hold clips
  pattern: null     # for layout: pattern, the fields in a file's path, such as "{speaker}_{word}_{label}"
  twins: matching   # of MELD's two files for one test clip: matching (the one as long as its row) | plain
  max_failed: 0.25  # stop if more than this share of a modality's files are missing or broken

frames:
  count: 5          # L, the frames taken from each clip
  size: 224         # pixels a side
  crop_faces: true
  zoom: 1.25        # 1 is the whole face; more closes in on brows, eyes and mouth
  detector: libfacedetection  # takes the speaker, upright; or haar, or deepface's opencv | yunet | centerface | retinaface
  no_face: whole    # for a clip with no face: whole (use whole frames) | mask

waveforms:
  seconds: 60       # 60 hears all of a clip (past 60 s, excerpts from end to end); less keeps only its first seconds
  gating: 0.5       # strength of spectral gating, from 0 (off) to 1 (AVaTER's)

transcripts:
  remove_stop_words: true     # from the tokens that word vectors read; transformers get the whole text
  transcribe: false           # let Whisper write the transcripts that are missing
  model: openai/whisper-small # the transcriber: a hub name or a folder
  language: null              # its language, such as en or bn; null detects it clip by clip

# Change a built-in extractor or add one, such as:
#   minilm: {like: xlmr, model: sentence-transformers/all-MiniLM-L6-v2, layers: [5, 6]}
#   aus: {modality: video, file: action_units.csv}    (features computed elsewhere; `file` is relative to the corpus)
extractors: {}

tuning:             # of NAME_tuned extractors
  epochs: 3         # the best on dev clips is kept, or the mean of the second half's weights if that is better
  batch: 32         # clips a step
  learning_rate: 0.00005
  frozen_layers: 0  # the lowest layers, left as they are and computed once
  dropped_layers: 0 # the highest layers, removed, which is quicker
  context: none     # the turns that the encoder reads beside a clip: none | past | both

splits:
  folds: 5          # of cross-validation, where the corpus gives no split or folds; speakers leaves one speaker out
  dev_share: 0.15   # of the training rows, held out where it gives no dev split

network:
  probes: true      # the networks read each extractor's linear probe; false trains the papers' networks on raw features
  residual: true    # add each query to what it attends to; false is AVaTER's equation 7 alone
  width: 32         # of each modality inside the network
  steps: 8          # a longer sequence is averaged down to this many time steps (with probes)
  noise: 1          # added to the probes' output in training, against overfitting; 0 turns it off
  dropout: 0.2
  modality_dropout: 0.15  # the chance that a training clip hides each of its modalities
  extractors: all   # all | best (each modality's best on dev rows, as AVaTER chooses)
  word_encoder: bilstm    # reads word vectors: bilstm (AVaTER's) | cnn (the MNN paper's)
  sizes: light      # of the MNN and the unimodal networks: light | table1 (the MNN paper's)

training:
  epochs: 50        # at most; the one with the lowest dev loss is kept
  patience: 8       # stop after this many epochs without a lower one
  batch: 64         # clips a step; it grows on a large corpus, to keep an epoch to 300 steps
  learning_rate: 0.005
  weight_decay: 0.01

report:
  media: true       # false leaves faces and transcripts out of reports/index.html
  by: [auto]        # the manifest's columns to give scores by, such as [gender, age]; auto is each one with few values
