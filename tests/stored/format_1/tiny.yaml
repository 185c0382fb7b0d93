# The smallest recipe that goes through all of training.
stages:
  only:
    network: {type: plain, widths: [12, 16], depths: [1, 1], stride: 2}
    regions: [kidney, tumor]
    grid: {spacing_mm: [5, 5, 5]}
    framing: {type: raster, patch: [3, 48, 64], reach_mm: 110}
    augmentation: {rotation_degrees: 10, flip: true, shift_mm: 10, noise_hu: 10}
    training: {steps: 300, batch_size: 8, optimizer: muon, learning_rate: 0.01, validations: 2}
