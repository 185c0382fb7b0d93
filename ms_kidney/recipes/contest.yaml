# The hybrid U-Net as published: one stage, on whole 512 x 512 slices.
stages:
  segmenter:
    network: {type: hybrid, widths: [16, 32, 64, 128, 256]}
    regions: [kidney, tumor]
    grid: {spacing_mm: [3, 0.78, 0.78], window_hu: [-200, 400], keep_slices: false}
    framing: {type: raster, patch: [5, 512, 512], reach_mm: 195}
    sampling: {anywhere: 0.2}
    augmentation:
      rotation_degrees: 20
      scale: [0.8, 1.25]
      flip: true
      shift_mm: 8
      contrast: 0.25
      noise_hu: 20
      cut_stack: 0.3
    training: {steps: 80000, batch_size: 2, learning_rate: 0.003, weight_decay: 0.05}
cleanup: {kidneys: {min_ml: 5}}
