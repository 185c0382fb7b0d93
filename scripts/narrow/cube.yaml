base: thin-aligned.yaml
stages:
  tumor:
    framing: {type: raster, patch: [16, 24, 24], overlap: 0.5}
    sampling: {tumor_free_weight: 0}
    augmentation: {rotation_degrees: 0, flip: true}
