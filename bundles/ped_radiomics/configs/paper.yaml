# An overlay on train.yaml: the paper's foveal B-scan, plain LDA and 100 repeats.
foveal: true
shrinkage: null
classifier::steps::2::solver: svd
threshold: half
repeats: 100
