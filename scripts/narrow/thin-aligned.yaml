# An eighth as wide, on coarser grids. The liver and kidney stages are padded, which wastes far less work.
base: thin-aligned
stages:
  liver: &organ
    network: {width: 4, padded: true}
    grid: {spacing_mm: [4, 5, 5]}
    framing: {patch: [8, 40, 48]}
    sampling: {anywhere: 0.7}
    training: {batch_size: 4, learning_rate: 0.01, schedule: cosine, validations: 2}
  kidney: *organ
  tumor:
    network: {width: 4}
    grid: {spacing_mm: [3, 2.5, 2.5]}
    framing: {patch: [8, 40, 40]}
    training: {batch_size: 4, learning_rate: 0.005, schedule: cosine, validations: 2}
