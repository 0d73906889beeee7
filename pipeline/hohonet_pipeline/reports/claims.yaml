# By table. Each pair is (what the claim says is better, what it says is worse): a row's name, or whichever of
# row, protocol, stratum and metric differ from the claim's own.
hohonet-1a:
  - claim: EHC beats HorizonNet's HC
    protocol: clip-10m
    metric: mae
    pairs: [[EHC, HC], [EHC + Bi-LSTM, HC + Bi-LSTM], [EHC + MHSA, HC + MHSA]]
  - claim: MHSA beats Bi-LSTM
    protocol: clip-10m
    metric: mae
    pairs: [[HC + MHSA, HC + Bi-LSTM], [EHC + MHSA, EHC + Bi-LSTM]]
hohonet-1b:
  - claim: IDCT beats interpolation
    protocol: clip-10m
    metric: mae
    pairs:
      - [IDCT H/16, Interpolation H/16]
      - [IDCT H/8, Interpolation H/8]
      - [IDCT H/4, Interpolation H/4]
      - [IDCT H/2, Interpolation H/2]
      - [IDCT H, Interpolation H]
hohonet-4:
  - claim: Tilt hurts
    row: Plain
    metric: mae
    pairs:
      - [{protocol: clip-10m}, {protocol: pitch-10}]
      - [{protocol: clip-10m}, {protocol: roll-10}]
      - [{protocol: pitch-10}, {protocol: pitch-30}]
      - [{protocol: roll-10}, {protocol: roll-30}]
  - claim: Rotation augmentation mends it
    metric: mae
    pairs:
      - [{row: Rotation augmentation, protocol: pitch-20}, {row: Plain, protocol: pitch-20}]
      - [{row: Rotation augmentation, protocol: roll-20}, {row: Plain, protocol: roll-20}]
  - claim: Rotation augmentation costs accuracy on upright pictures
    protocol: clip-10m
    metric: mae
    pairs: [[Plain, Rotation augmentation]]
  - claim: Aligning the picture first mends it too
    metric: mae
    pairs:
      - [{row: "Plain, aligned first", protocol: pitch-20}, {row: Plain, protocol: pitch-20}]
      - [{row: "Plain, aligned first", protocol: roll-20}, {row: Plain, protocol: roll-20}]
psmnet-1:
  - claim: PSMNet beats merged single views under the true pose
    protocol: true-pose-manhattan
    metric: iou_2d
    pairs: &baselines [[PSMNet, DuLa-Net], [PSMNet, HorizonNet], [PSMNet, HoHoNet], [PSMNet, LED²-Net]]
  - claim: PSMNet beats merged single views under a noisy pose
    protocol: noisy-pose-manhattan
    metric: iou_2d
    pairs: *baselines
  - claim: Pose noise hurts the baselines
    metric: iou_2d
    pairs:
      - [{row: DuLa-Net, protocol: true-pose-manhattan}, {row: DuLa-Net, protocol: noisy-pose-manhattan}]
      - [{row: HorizonNet, protocol: true-pose-manhattan}, {row: HorizonNet, protocol: noisy-pose-manhattan}]
      - [{row: HoHoNet, protocol: true-pose-manhattan}, {row: HoHoNet, protocol: noisy-pose-manhattan}]
      - [{row: LED²-Net, protocol: true-pose-manhattan}, {row: LED²-Net, protocol: noisy-pose-manhattan}]
psmnet-2:
  - claim: SP² refines the pose
    row: PSMNet
    protocol: noisy-pose
    pairs: [[{metric: rotation}, {metric: rotation_initial}], [{metric: translation}, {metric: translation_initial}]]
  - claim: SP² refines better where the views overlap more
    row: PSMNet
    protocol: noisy-pose
    pairs:
      - [{metric: rotation, stratum: overlap-high}, {metric: rotation, stratum: overlap-low}]
      - [{metric: translation, stratum: overlap-high}, {metric: translation, stratum: overlap-low}]
