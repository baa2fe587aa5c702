imports:
- $import functools
- $import torch
- $import amd_workflows
- $import amd_workflows.bundle
- $import amd_workflows.sensitivity
initialize:
- $amd_workflows.bundle.prepare()
config: null
bundle_root: null
dataset_dir: $@config.require('cohort').parent
cohort: null
output_dir: runs/finetuned
overwrite: false
cache_dir: null
device: $'cuda' if torch.cuda.is_available() else 'cpu'
precision: auto
scheduler: null
resamples: 1000
seed: 0
columns: null
codes: null
acuity: null
date_format: null
encoding: utf-8
worksheet: null
axes: null
axial_um: null
lateral_um: null
bscan_um: null
skip_invalid: false
um_per_degree: 290.0
stimulus_deg: 0.43
fundus_field_deg: 36.5
image_field_deg: 30.0
map_step_deg: 0.25
features: null
reliability:
- false_positives
- wrong_presses
fixation:
- bcea
norm_age: null
segmenter_model: retina_segmentation
segmenter:
  _target_: amd_workflows.bundle.load_segmenter
  model: '@segmenter_model'
  precision: '@precision'
  device: '@device'
preprocessing:
  _target_: Compose
  transforms:
  - _target_: amd_transforms.LoadScand
  - _target_: amd_transforms.UseOutlinesd
    network: '@segmenter'
    needs:
    - ilm
    - opl
    - elm
    - ez
    - rpe_top
    - bm
  - _target_: amd_transforms.FindFovead
  - _target_: amd_transforms.RemoveWedgesd
  - _target_: amd_transforms.ScaleBrightnessd
  - _target_: amd_transforms.SlabMapsd
trees: 500
refit: false
scenario_2: true
scenarios:
  _target_: tabular.perimetry.Scenarios
  first:
    _target_: tabular.perimetry.PointForest
    trees: '@trees'
    share: 0.33
    mtry:
    - 4
    - 6
    - 8
    - 10
    refit: '@refit'
    seed: '@seed'
  second:
    _target_: tabular.perimetry.PointForest
    _disabled_: $not @scenario_2
    trees: '@trees'
    share: 0.6
    mtry:
    - 40
    - 50
    - 60
    - 70
    refit: '@refit'
    seed: '@seed'
  further:
    b: '@reliability'
    c: '@fixation'
  age: '@norm_age'
  coverage: 0.9
  seed: '@seed'
simulation:
  _target_: amd_workflows.simulate.PerimetryCohort
input_files:
- '@cohort'
run_folder:
  _target_: amd_workflows.data.RunFolder
  path: '@output_dir'
  overwrite: '@overwrite'
  inputs: '@input_files'
sheet:
  _target_: tabular.Sheet
  path: $@config.require('cohort')
  columns: '@columns'
  codes: '@codes'
  acuity: '@acuity'
  date_format: '@date_format'
  encoding: '@encoding'
  worksheet: '@worksheet'
scans:
  _target_: amd_workflows.data.ScanStore
  preprocessing: '@preprocessing'
  cache_dir: '@cache_dir'
  scheduler: '@scheduler'
  axes: '@axes'
  axial_um: '@axial_um'
  lateral_um: '@lateral_um'
  bscan_um: '@bscan_um'
exams:
  _target_: amd_workflows.sensitivity.read_exams
  config: '@config'
  training: true
cases: $@exams.cases
train:
  dataset: $@exams.tests
  inferer: $functools.partial(amd_workflows.sensitivity.validate_test, @config, '')
  trainer:
    _target_: amd_workflows.engines.EstimatorTrainer
    device: cpu
    max_epochs: 1
    dataset: '@train::dataset'
    inferer: '@train::inferer'
study:
- '@run_folder'
- $amd_workflows.sensitivity.run_study(@config)
training:
- '@run_folder'
- $@train::trainer.run()
- $print('Report:', amd_workflows.sensitivity.save_study(@config, @train::trainer.results))
run: '@training'
