# Plain 2.5D U-Nets: one finds the kidneys in coarse whole slices, and one labels a patch centred on each.
stages:
  locator:
    network: {type: plain, widths: [16, 32, 64, 96], stride: 2, labelled_slices: 3}
    regions: [kidney]
    grid: {spacing_mm: [3, 3, 3], window_hu: [-200, 400]}
    framing: {type: raster, patch: [5, 96, 112], reach_mm: 140}
    sampling: {anywhere: 0.7}
    augmentation: &augmentation
      rotation_degrees: 20
      scale: [0.8, 1.25]
      flip: true
      shift_mm: 30
      contrast: 0.3
      brightness_hu: 15
      noise_hu: 40
      blur: 0.2
      washout: 0.25
      cut_stack: 0.25
      skip_slices: 0.1
    training: &training {steps: 20000, batch_size: 16, optimizer: muon, learning_rate: 0.004, weight_decay: 0.1}
  segmenter:
    network: {type: plain, widths: [24, 48, 96, 128, 160], stride: 2}
    regions: [kidney, tumor]
    grid: {spacing_mm: [3, 1.25, 1.25], window_hu: [-200, 400]}
    framing: {type: centroid, patch: [5, 128, 128], zoom_out: 1.4, alternate_flips: true}
    sampling: {anywhere: 0.15, tumor_free_weight: 0.85}
    augmentation:
      <<: *augmentation
      rotation_degrees: 180
      shift_mm: 8
      contrast: 0.25
      brightness_hu: 5  # A cyst and a tumour may differ by only 20 HU.
      noise_hu: 50
      paste_tumor: 0.3
      paste_cyst: 0.35
    training: {<<: *training, steps: 50000, sample_dice: 0.5}
cleanup:
  kidneys: {min_ml: 1, min_confidence: 0.88, min_lone_confidence: 0.94, trusted_ml: 40}
  lesions: {min_ml: 0.3, min_peak: 0.98}
  offshoots: {max_ml: 10, neck_mm: 2.5, within_mm: 10}
  kidney_step_mm: 2.5
  averaged_peak: 0.95
  lesion_smoothing: 0.25
  lesion_gap_slices: 3
