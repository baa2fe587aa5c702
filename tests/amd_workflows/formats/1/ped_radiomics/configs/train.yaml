imports:
- $import functools
- $import torch
- $import tabular
- $import tabular.validation
- $import amd_workflows
- $import amd_workflows.bundle
- $import amd_workflows.engines
- $import amd_workflows.study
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
target:
- recurrence
features: []
horizon_days: null
prevalence: null
pretrained: null
allow_other_horizon: false
trust_code: false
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
fold: 0
folds: 3
repeats: 20
test_share: 0.0
permutations: 499
report_optimistic: false
threshold: top_left
specificity: null
incidences:
- 0.0075
- 0.015
- 0.03
- 0.05
search_space:
  selected:
  - 2
  - 4
  - 8
  - 16
validation_share: 0.0
tuned_on: null
regions:
- ped
foveal: false
shadow_exponent: 1.0
shadow_hold: 0.005
window: 20
segmenter_model: '@bundle_root'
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
    needs: '@regions'
  - _target_: amd_transforms.FindFovead
  - _target_: amd_transforms.SelectRegiond
    regions: '@regions'
    foveal: '@foveal'
  - _target_: amd_transforms.RemoveWedgesd
  - _target_: amd_transforms.CompensateShadowsd
    exponent: '@shadow_exponent'
    hold: '@shadow_hold'
  - _target_: amd_transforms.Radiomicsd
    name: radiomics
    regions: '@regions'
  - _target_: amd_transforms.RegionSized
    name: ped_size
    regions: '@regions'
  - _target_: amd_transforms.CentralWithLabelsd
selected: 16
shrinkage: auto
classifier:
  _target_: tabular.LinearPipeline
  steps:
  - _target_: sklearn.preprocessing.StandardScaler
  - _target_: tabular.MRMR
    k: '@selected'
  - _target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis
    solver: lsqr
    shrinkage: '@shrinkage'
fusion:
  _target_: tabular.Fusion
  families:
    linear:
      _target_: tabular.ElasticNet
      l1_ratios:
      - 0.0
  measured:
    radiomics:
      _target_: tabular.MeasureModel
      model: '@classifier'
    ped_size:
      _target_: tabular.MeasureModel
      model:
        _target_: tabular.ElasticNet
        l1_ratios:
        - 0.0
  primary:
  - radiomics
  - linear
  threshold: '@threshold'
  specificity: '@specificity'
  seed: '@seed'
sidecar:
  _target_: tabular.Sidecar
  fusion: '@fusion'
  priors: $@source and @source.priors
simulation:
  _target_: amd_workflows.simulate.RecurrenceCohort
input_files:
- '@cohort'
- '@pretrained'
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
task:
  _target_: tabular.define_task
  sheet: '@sheet'
  target: '@target'
  kind: classification
  features: '@features'
  derived:
  - _target_: tabular.Recurrence
    name: recurrence
  horizon_days: '@horizon_days'
  prevalence: '@prevalence'
use_scans: true
listed:
  _target_: tabular.read_cohort
  sheet: '@sheet'
  task: '@task'
  need_scan: '@use_scans'
scans:
  _target_: amd_workflows.data.ScanStore
  preprocessing: '@preprocessing'
  cache_dir: '@cache_dir'
  scheduler: '@scheduler'
  axes: '@axes'
  axial_um: '@axial_um'
  lateral_um: '@lateral_um'
  bscan_um: '@bscan_um'
cases:
  _target_: amd_workflows.data.usable_cases
  cohort: '@listed'
  scans: $@scans if @use_scans else None
  skip_invalid: '@skip_invalid'
source:
  _target_: amd_workflows.bundle.load_source
  model: '@pretrained'
  cases: '@cases'
  allow_other_horizon: '@allow_other_horizon'
splits:
  _target_: tabular.Splits
  cohort: '@cases'
  folds: '@folds'
  repeats: '@repeats'
  test_share: '@test_share'
  tuned_on: '@tuned_on'
  seed: '@seed'
partition: $@splits.fold(@fold)
train:
  dataset:
  - '@partition'
  inferer: $functools.partial(tabular.validation.validate_one, @sidecar, @cases)
  trainer:
    _target_: amd_workflows.engines.EstimatorTrainer
    device: cpu
    max_epochs: 1
    dataset: '@train::dataset'
    inferer: '@train::inferer'
training:
- $amd_workflows.study.require_scans(@config)
- $@train::trainer.run()
- $print('Report:', amd_workflows.study.save_estimator(@config))
run: '@training'
network_def:
  _target_: torch.nn.Identity
