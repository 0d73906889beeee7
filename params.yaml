# Everything that decides a result. docs/parameters.md explains each key.
# The entries hold the papers' settings; `profiles`, at the end, scale them down.
# Share settings through templates, not YAML anchors: `dvc exp run -S` loses a change to an anchored mapping.

profile: demo  # demo, paper, two_view or smoke
seeds: 1       # trainings of each experiment; a verdict between two trainings takes 3
train: true    # false scores only the experiments that are given `weights` or `predictions`

datasets:
  matterport3d: {format: matterport3d, report: main, heights: [512]}
  stanford2d3d: {format: stanford2d3d, report: main, heights: [64, 256, 512, 1024]}
  matterport_layout: {format: matterport_layout, report: main, heights: [512]}
  zind: {format: zind, report: main, heights: [512]}
  # Real copies, on which the demo scores its models once local/sources.yaml names them.
  matterport3d_real: {format: matterport3d, report: real, heights: [256]}
  stanford2d3d_real: {format: stanford2d3d, report: real, heights: [256]}
  matterport_layout_real: {format: matterport_layout, report: real, heights: [256]}
  zind_real: {format: zind, report: real, heights: [256]}

templates:
  hohonet:
    model: {name: hohonet, backbone: resnet50, height: 512, components: 64}
    recipe: {optimiser: adam, learning_rate: 1e-4, batch: 4, epochs: 60, augment: {roll: any, flip: true}}
  depth:
    like: hohonet
    task: depth
    recipe: {augment: {gamma: 1.2}}
  ablation:
    like: depth
    recipe: {epochs: 40}
    train_on: [ablation/train]
    test_on: [ablation/test]
    counts: {train: 4921, test: 2908}
  matterport3d_depth:
    like: depth
    test_on: [val, test]
    counts: {train: 7829, test: 2971, unifuse: 2014}
  stanford2d3d_depth:
    like: depth
    counts: {train: 1040, test: 373}
  subset_depth:
    like: depth
    model: {height: 256}
    train_on: [layout/train]
    test_on: [layout/test]
    counts: {train: 404, test: 113}
  semantic:
    like: hohonet
    task: semantic
    model: {backbone: resnet101, height: 1024}
    folds: [fold1, fold2, fold3]
    counts: {fold1/train: 1040, fold1/test: 373, fold2/train: 856, fold2/test: 557, fold3/train: 930, fold3/test: 483}
  simple_semantic:
    like: semantic
    model: {backbone: simple, input: rgbd, height: 256, channels: 256, dropout: 0.5}
    recipe: {learning_rate: 1e-3, batch: 16, epochs: 300}
  layout:
    like: hohonet
    task: layout
    model: {backbone: resnet34}
    recipe: {epochs: 300, augment: {roll: quarter, gamma: 2, stretch: 2}}
  memorise:  # for `hohonet train`: can these labels be learnt at all?
    task: layout
    model: {name: hohonet, backbone: resnet18, height: 64, channels: 256, feed_forward: 512, latent: 128}
    recipe: {learning_rate: 1e-3, warmup: 0.05, batch: 32, steps: 500}
  horizonnet:
    like: layout
    model: {name: horizonnet}
    recipe: {batch: 8, augment: {roll: any}}
  led2net:
    like: layout
    model: {name: led2net}
    recipe: {learning_rate: 3e-4, decay_power: 0, batch: 6, epochs: 1000, augment: {roll: any}}
    guessed: the last of 1,000 epochs, where its authors keep the best on validation
  dulanet:
    like: layout
    model: {name: dulanet}
    recipe: {learning_rate: 3e-4, decay_power: 0}
    guessed: its training code was never released
  layoutnet:
    like: layout
    model: {name: layoutnet}
    recipe: {decay_power: 0, clip_gradient: 5, augment: {roll: any}}
    guessed: the number of epochs
  atlantanet:
    like: layout
    model: {name: atlantanet}
    recipe: {augment: {roll: any}}
    guessed: its training code was never released
  on_matterport:
    counts: {train: 1647, test: 458}
  on_zind:
    recipe: {epochs: 50, augment: {roll: any}}
    guessed: the supplement does not say how its baselines were trained; this is 50 epochs on every visible layout
  psmnet:
    task: two_view
    model: {name: psmnet, height: 512}
    recipe: {learning_rate: 1e-4, decay_power: 0, batch: 6, epochs: 200, augment: {roll: any, flip: true}}
    guessed: its losses and its training were never released
  # Not from the papers. Put one last, as in `like: [depth, modern]`. docs/training.md has what each part gains.
  modern_recipe:  # for any network
    recipe: {optimiser: adamw, learning_rate: 1.5e-4, weight_decay: 0.05, warmup: 0.15, decay_power: 0.5, batch: 8,
             clip_gradient: 1, average: 0.3, gradient_loss: 1}
    note: This recipe is ours and not the paper's. It was chosen on small synthetic homes.
  modern:  # for HoHoNet
    like: modern_recipe
    model: {sharpening: 48}

# Each is trained once, and is one row of one table. `reuses` puts it into more.
experiments:
  hc: {like: ablation, data: matterport3d, table: hohonet-1a, row: HC, model: {compression: hc, refinement: none}}
  ehc: {like: ablation, data: matterport3d, table: hohonet-1a, row: EHC, model: {refinement: none}}
  hc_lstm: {like: ablation, data: matterport3d, table: hohonet-1a, row: HC + Bi-LSTM, model: {compression: hc, refinement: bilstm}}
  ehc_lstm: {like: ablation, data: matterport3d, table: hohonet-1a, row: EHC + Bi-LSTM, model: {refinement: bilstm}}
  hc_mhsa: {like: ablation, data: matterport3d, table: hohonet-1a, row: HC + MHSA, model: {compression: hc}}
  ehc_mhsa: {like: ablation, data: matterport3d, table: hohonet-1a, row: EHC + MHSA}
  ablation_blind: {like: ablation, data: matterport3d, table: hohonet-1a, row: Image-blind, model: {name: blind}}

  interp_32: {like: ablation, data: matterport3d, table: hohonet-1b, row: Interpolation H/16, model: {basis: interpolation, components: 32}}
  interp_64: {like: ablation, data: matterport3d, table: hohonet-1b, row: Interpolation H/8, model: {basis: interpolation}}
  interp_128: {like: ablation, data: matterport3d, table: hohonet-1b, row: Interpolation H/4, model: {basis: interpolation, components: 128}}
  interp_256: {like: ablation, data: matterport3d, table: hohonet-1b, row: Interpolation H/2, model: {basis: interpolation, components: 256}}
  interp_512: {like: ablation, data: matterport3d, table: hohonet-1b, row: Interpolation H, model: {basis: interpolation, components: 512}}
  idct_32: {like: ablation, data: matterport3d, table: hohonet-1b, row: IDCT H/16, model: {components: 32}}
  idct_128: {like: ablation, data: matterport3d, table: hohonet-1b, row: IDCT H/4, model: {components: 128}}
  idct_256: {like: ablation, data: matterport3d, table: hohonet-1b, row: IDCT H/2, model: {components: 256}}
  idct_512: {like: ablation, data: matterport3d, table: hohonet-1b, row: IDCT H, model: {components: 512}}

  resnet34: {like: ablation, data: matterport3d, table: hohonet-1c, row: ResNet-34, model: {backbone: resnet34}}

  depth_matterport3d: {like: matterport3d_depth, data: matterport3d, table: hohonet-2, row: HoHoNet}
  depth_matterport3d_modern: {like: [matterport3d_depth, modern], data: matterport3d, table: hohonet-2, row: Modern (not in the paper)}
  depth_matterport3d_blind: {like: matterport3d_depth, data: matterport3d, table: hohonet-2, row: Image-blind, model: {name: blind}}
  depth_stanford2d3d: {like: stanford2d3d_depth, data: stanford2d3d, table: hohonet-2, row: HoHoNet}
  depth_stanford2d3d_modern: {like: [stanford2d3d_depth, modern], data: stanford2d3d, table: hohonet-2, row: Modern (not in the paper)}
  depth_stanford2d3d_blind: {like: stanford2d3d_depth, data: stanford2d3d, table: hohonet-2, row: Image-blind, model: {name: blind}}

  subset_sgd:
    {like: subset_depth, data: stanford2d3d, table: hohonet-3a, row: HoHoNet with SGD,
     recipe: {optimiser: sgd, learning_rate: 0.01, weight_decay: 5e-4, batch: 8}}
  subset_adam: {like: subset_depth, data: stanford2d3d, table: hohonet-3a, row: HoHoNet with Adam}
  subset_blind: {like: subset_depth, data: stanford2d3d, table: hohonet-3a, row: Image-blind, model: {name: blind}}

  semantic_low: {like: simple_semantic, data: stanford2d3d, table: hohonet-3b, row: HoHoNet simple low RGB-D, model: {height: 64}}
  semantic_medium: {like: simple_semantic, data: stanford2d3d, table: hohonet-3b, row: HoHoNet simple medium RGB-D}
  semantic_rgb: {like: semantic, data: stanford2d3d, table: hohonet-3b, row: HoHoNet ResNet RGB}
  semantic_rgbd: {like: semantic, data: stanford2d3d, table: hohonet-3b, row: HoHoNet ResNet RGB-D, model: {input: rgbd}}
  semantic_modern: {like: [semantic, modern], data: stanford2d3d, table: hohonet-3b, row: Modern RGB (not in the paper)}
  semantic_blind: {like: semantic, data: stanford2d3d, table: hohonet-3b, row: Image-blind, model: {name: blind}}

  layout_layoutnet: {like: [layoutnet, on_matterport], data: matterport_layout, table: hohonet-3c, row: LayoutNet v2}
  layout_dulanet: {like: [dulanet, on_matterport], data: matterport_layout, table: hohonet-3c, row: DuLa-Net v2}
  layout_horizonnet: {like: [horizonnet, on_matterport], data: matterport_layout, table: hohonet-3c, row: HorizonNet}
  layout_atlantanet: {like: [atlantanet, on_matterport], data: matterport_layout, table: hohonet-3c, row: AtlantaNet}
  layout_led2net: {like: [led2net, on_matterport], data: matterport_layout, table: hohonet-3c, row: LED²-Net}
  layout_hohonet: {like: [layout, on_matterport], data: matterport_layout, table: hohonet-3c, row: HoHoNet}
  layout_blind: {like: [layout, on_matterport], data: matterport_layout, table: hohonet-3c, row: Image-blind, model: {name: blind}}

  tilt_augmented: {like: ablation, data: matterport3d, table: hohonet-4, row: Rotation augmentation, recipe: {augment: {tilt: 30}}}

  zind_dulanet: {like: [dulanet, on_zind], data: zind, table: psmnet-1, row: DuLa-Net}
  zind_horizonnet: {like: [horizonnet, on_zind], data: zind, table: psmnet-1, row: HorizonNet}
  zind_hohonet: {like: [layout, on_zind], data: zind, table: psmnet-1, row: HoHoNet}
  zind_led2net: {like: [led2net, on_zind], data: zind, table: psmnet-1, row: LED²-Net}
  psmnet:
    {like: psmnet, data: zind, table: psmnet-1, row: PSMNet,
     protocols: [noisy-pose, true-pose, noisy-pose-manhattan, true-pose-manhattan]}
  zind_blind: {like: [layout, on_zind], data: zind, table: psmnet-1, row: Image-blind, model: {name: blind}}

reuses:
  idct_64: {experiment: ehc_mhsa, data: matterport3d, table: hohonet-1b, row: IDCT H/8}
  basis_blind: {experiment: ablation_blind, data: matterport3d, table: hohonet-1b}
  usual_backbone: {experiment: ehc_mhsa, data: matterport3d, table: hohonet-1c, row: ResNet-50}
  backbone_blind: {experiment: ablation_blind, data: matterport3d, table: hohonet-1c}
  tilt_plain: {experiment: ehc_mhsa, data: matterport3d, table: hohonet-4, row: Plain}
  tilt_aligned: {experiment: ehc_mhsa, data: matterport3d, table: hohonet-4, row: "Plain, aligned first", align: true}
  tilt_blind: {experiment: ablation_blind, data: matterport3d, table: hohonet-4}
  pose_psmnet: {experiment: psmnet, data: zind, table: psmnet-2, protocols: [noisy-pose]}
  pose_registered: {experiment: zind_hohonet, data: zind, table: psmnet-2, protocols: [registered]}
  pose_blind: {experiment: zind_blind, data: zind, table: psmnet-2, protocols: [noisy-pose]}

  quick_depth: {experiment: depth_stanford2d3d, data: stanford2d3d, table: quick-depth}
  quick_depth_blind: {experiment: depth_stanford2d3d_blind, data: stanford2d3d, table: quick-depth}
  quick_layout: {experiment: zind_hohonet, data: zind, table: quick-layout}
  quick_layout_blind: {experiment: zind_blind, data: zind, table: quick-layout}
  quick_two_view: {experiment: zind_hohonet, data: zind, table: quick-two-view}
  quick_two_view_blind: {experiment: zind_blind, data: zind, table: quick-two-view, protocols: [true-pose, noisy-pose]}

  real_matterport3d: {experiment: depth_matterport3d, data: matterport3d_real, table: real-matterport3d, test_on: [all]}
  real_matterport3d_blind: {experiment: depth_matterport3d_blind, data: matterport3d_real, table: real-matterport3d, test_on: [all]}
  real_stanford2d3d: {experiment: depth_stanford2d3d, data: stanford2d3d_real, table: real-depth, test_on: [all]}
  real_stanford2d3d_blind: {experiment: depth_stanford2d3d_blind, data: stanford2d3d_real, table: real-depth, test_on: [all]}
  real_semantic: {experiment: semantic_rgb, data: stanford2d3d_real, table: real-semantic, test_on: [all]}
  real_semantic_blind: {experiment: semantic_blind, data: stanford2d3d_real, table: real-semantic, test_on: [all]}
  real_zind: {experiment: zind_hohonet, data: zind_real, table: real-layout, test_on: [all]}
  real_zind_blind: {experiment: zind_blind, data: zind_real, table: real-layout, test_on: [all]}
  real_matterport_layout: {experiment: layout_hohonet, data: matterport_layout_real, table: real-matterport-layout, test_on: [all]}
  real_matterport_layout_blind: {experiment: layout_blind, data: matterport_layout_real, table: real-matterport-layout, test_on: [all]}

tables:
  hohonet-1a:
    title: "Table 1a: height compression and refinement"
    task: depth
    report: main
    note:
      HC is HorizonNet's height compression, and EHC the paper's efficient one. A Bi-LSTM or multi-head self-attention
      (MHSA) may then refine the features.
    views: &ablation_views
      - {metrics: [mae, rmse, delta_1], protocols: [clip-10m]}
    advantage: [ehc_mhsa, hc]
    galleries: [ehc_mhsa]
    differs: &ablation_differs
      The paper's 41 and 20 houses were never published, so these are a fixed substitute. Its depth maps were stitched
      by code that was never released; ours are stitched from the 18 views as true ray distance.
  hohonet-1b:
    title: "Table 1b: the basis and r"
    task: depth
    report: main
    note:
      A column's r numbers become its pixels by interpolation or by the inverse cosine transform (IDCT). Each row's name
      gives r as a share of the height H.
    views: *ablation_views
    plots: [components]
    galleries: []
    differs: *ablation_differs
  hohonet-1c:
    title: "Table 1c: the backbone"
    task: depth
    report: main
    galleries: []
    views: *ablation_views
    differs: *ablation_differs
  hohonet-2:
    title: "Table 2: depth"
    task: depth
    report: main
    ranked_by: mae
    views:
      - {metrics: &seven [mre, mae, rmse, rmse_log, delta_1, delta_2, delta_3], protocols: [clip-10m]}
      - {title: The same predictions under other protocols, metrics: *seven, protocols: [unifuse, median]}
    differs:
      The paper's Matterport3D depth maps were stitched by code that was never released; ours are stitched from the 18
      views as true ray distance. Stanford2D3D's colours are reduced by averaging, where the authors pick pixels.
  hohonet-3a:
    title: "Table 3a: depth on the layout subset, unclipped"
    task: depth
    report: main
    views:
      - {metrics: [rmse, mre, log10, delta_1], protocols: [unclipped]}
    galleries: []
    differs: The authors' lists were not found; these are LayoutNet's, which have the same counts.
  hohonet-3b:
    title: "Table 3b: semantics"
    task: semantic
    report: main
    note: Scores are means over the three folds.
    views:
      - {metrics: [miou, macc], protocols: [pooled]}
      - {title: By fold, metrics: [miou, macc], protocols: [pooled], strata: [fold1, fold2, fold3]}
      - title: IoU (%) by class
        metrics: [miou]
        protocols: [pooled]
        strata: [beam, board, bookcase, ceiling, chair, clutter, column, door, floor, sofa, table, wall, window]
    galleries: [semantic_rgb]
    differs: Colours are reduced by averaging, where the authors use Lanczos.
  hohonet-3c:
    title: "Table 3c: room layout"
    task: layout
    report: main
    ranked_by: iou_2d
    views:
      - {metrics: [iou_3d, iou_2d, rmse, delta_1], protocols: [manhattan, fitted, raw]}
      - title: 2D IoU (%) by the true number of corners
        metrics: [iou_2d]
        protocols: [manhattan, fitted]
        strata: [4 corners, 6 corners, 8 corners, 10+ corners]
    galleries: [layout_hohonet]
    differs:
      The paper quotes its rivals or runs their released weights; here each is trained again. The panoramas are aligned
      by our own vanishing-point estimate.
  hohonet-4:
    title: "Table 4: a tilted camera"
    task: depth
    report: main
    views:
      - {title: Pitch, metrics: [mae], protocols: [clip-10m, pitch-10, pitch-20, pitch-30], across: protocols}
      - {title: Roll, metrics: [mae], protocols: [clip-10m, roll-10, roll-20, roll-30], across: protocols}
    note: clip-10m is the upright camera.
    plots: [tilt]
    galleries: []
    differs: *ablation_differs
  psmnet-1:
    title: "PSMNet's Table I: layout from two views"
    task: two_view
    report: main
    note: A pair's co-visibility or overlap is high above 0.9 and low under 0.5.
    views:
      - title: By co-visibility, the baselines with our fitter
        metrics: [iou_2d, delta]
        protocols: [noisy-pose, true-pose, registered]
        strata: &covisibilities [overall, covis-high, covis-medium, covis-low]
      - title: By co-visibility, each with its published post-processing
        metrics: [iou_2d, delta]
        protocols: [noisy-pose-manhattan, true-pose-manhattan]
        strata: *covisibilities
      - title: By spatial overlap, the baselines with our fitter
        metrics: [iou_2d, delta]
        protocols: [noisy-pose, true-pose, registered]
        strata: &overlaps [overall, overlap-high, overlap-medium, overlap-low]
    galleries: [psmnet, zind_hohonet]
    differs: &psmnet_differs
      The supplement gives neither its pose noise, its overlap strata, its δ nor its baselines' merging in full; ours
      are in docs/two-views.md.
  psmnet-2:
    title: "PSMNet's Table II: pose errors"
    task: two_view
    report: main
    ranked_by: rotation
    note: The initial error is that of the noisy pose, which the image-blind row leaves as it is. SP² is PSMNet's pose network.
    views:
      - {title: Rotation, metrics: [rotation_initial, rotation], protocols: [noisy-pose, registered], strata: *overlaps}
      - {title: Translation, metrics: [translation_initial, translation], protocols: [noisy-pose, registered], strata: *overlaps}
    galleries: [pose_registered]
    differs: *psmnet_differs

  quick-depth:
    {title: Depth, task: depth, report: quick, views: &depth_views [{metrics: [mae, mre, rmse, delta_1], protocols: [clip-10m]}]}
  quick-layout:
    {title: Room layout, task: layout, report: quick, views: &layout_views [{metrics: [iou_2d, iou_3d], protocols: [fitted, raw]}]}
  quick-two-view:
    title: Layout from two views
    task: two_view
    report: quick
    views:
      - {metrics: [iou_2d, delta, rotation, translation], protocols: [registered, noisy-pose, true-pose]}
  # One dataset each, so that building one of them trains nothing for another.
  real-depth: {title: Depth on Stanford2D3D, task: depth, report: real, views: *depth_views}
  real-matterport3d: {title: Depth on Matterport3D, task: depth, report: real, views: *depth_views}
  real-semantic: {title: Semantics on Stanford2D3D, task: semantic, report: real, views: [{metrics: [miou, macc], protocols: [pooled]}]}
  real-layout: {title: Room layout on ZInD, task: layout, report: real, views: *layout_views}
  real-matterport-layout: {title: Room layout on MatterportLayout, task: layout, report: real, views: *layout_views}

timed: [hohonet-1a, hohonet-1b, hohonet-1c, hohonet-3c]  # the tables with FPS
figures: [matterport3d]                                  # the data of Figure 2

reports:  # each is written to reports/PROFILE plus its suffix
  quick: {title: A first look, suffix: -quick}
  main: {title: HoHoNet and PSMNet, suffix: ""}
  real: {title: Models trained on synthetic homes and scored on real photographs, suffix: -real}

profiles:
  paper:
    as_published: true
    datasets:
      matterport3d_real: {origin: none}
      stanford2d3d_real: {origin: none}
      matterport_layout_real: {origin: none}
      zind_real: {origin: none}

  demo:
    timing_rounds: 15
    datasets:
      matterport3d: {origin: synthetic, heights: [64, 128], homes: {homes: 56, panoramas: 6, height: 128}}
      stanford2d3d: {origin: synthetic, heights: [32, 64, 128], homes: {homes: 49, panoramas: 8, height: 128}}
      matterport_layout: {origin: synthetic, heights: [64, 128], homes: {homes: 60, panoramas: 6, height: 128}}
      zind: {origin: synthetic, heights: [64, 128], homes: {homes: 80, panoramas: 10, height: 128}}
    templates:
      hohonet:
        # In so short a training, dropout only skews the statistics of the normalisation that follows it.
        model: {backbone: resnet18, height: 64, components: 8, channels: 256, feed_forward: 512, latent: 128,
                attention_dropout: 0}
        recipe: {learning_rate: 1e-3, decay_power: 0.9, warmup: 0.05, batch: 4, steps: 400}
      ablation: {recipe: {steps: 180}}
      subset_depth: {model: {height: 64}, recipe: {steps: 150}}
      semantic: {model: {backbone: resnet18, height: 64, components: 16}, recipe: {steps: 300}}
      simple_semantic: {model: {backbone: simple, height: 48}, recipe: {batch: 4, steps: 120}}
      layout: {model: {backbone: resnet18}, recipe: {steps: 500, augment: {gamma: 1.5, stretch: 1.5}}}
      # Each rival's own rate, decay and batch give way to those above.
      horizonnet: {model: {backbone: resnet18, hidden: 64, dropout: 0}, recipe: {steps: 250, batch: 4}}
      led2net:
        model: {backbone: resnet18, hidden: 64, dropout: 0}
        recipe: {steps: 250, learning_rate: 1e-3, decay_power: 0.9, batch: 4}
      dulanet:
        model: {backbone: resnet18, decoder_channels: 128, dropout: 0}
        recipe: {steps: 250, learning_rate: 1e-3, decay_power: 0.9}
      layoutnet: {model: {backbone: resnet18, decoder_channels: 64}, recipe: {steps: 250, decay_power: 0.9}}
      atlantanet: {model: {backbone: resnet18, view_size: 64, channels: 128, decoder_channels: 64, dropout: 0}, recipe: {steps: 250}}
      psmnet:
        # The last three are not the paper's network: they are what lets it learn in minutes. See docs/two-views.md.
        model: {height: 128, view_size: 96, width: 16, attention_layers: 1, threshold: 0.5,
                pose_head: search, skips: true, shared_encoder: false}
        recipe: {steps: 500, batch: 6, learning_rate: 2e-3, decay_power: 0.9, warmup: 0.03, clip_gradient: 2, pretrained: false,
                 augment: {gamma: 1.5, stretch: 1.3}}
      modern_recipe: {recipe: {learning_rate: 1.5e-3}}
    experiments:
      # With twice the batch, these take no longer than the rows beside them.
      depth_matterport3d_modern: {recipe: {steps: 250}}
      depth_stanford2d3d_modern: {recipe: {steps: 250}}
      semantic_modern: {recipe: {steps: 150}}
      interp_32: {model: {components: 4}}
      interp_128: {model: {components: 16}}
      interp_256: {model: {components: 32}}
      interp_512: {model: {components: 64}}
      idct_32: {model: {components: 4}}
      idct_128: {model: {components: 16}}
      idct_256: {model: {components: 32}}
      idct_512: {model: {components: 64}}
      semantic_low: {model: {height: 32}}
      # Four small pictures give batch statistics that this network comes to lean on, and lacks when it is scored.
      layout_hohonet: {recipe: {batch: 8, learning_rate: 6e-4}}
      zind_hohonet: {recipe: {batch: 8, learning_rate: 6e-4}}
    reuses:
      usual_backbone: {row: ResNet-18}

  two_view:  # the demo's two-view tables, trained long enough to judge PSMNet by
    like: demo
    datasets:
      zind: {homes: {homes: 250, panoramas: 8, seed: 2}}
    templates:
      on_zind: {recipe: {steps: 1500}}
      psmnet: {recipe: {steps: 3600}}

  smoke:
    like: demo
    timing_rounds: 1
    datasets:
      matterport3d: {heights: [64], homes: {homes: 7, panoramas: 2, height: 64}}
      stanford2d3d: {heights: [64], homes: {homes: 7, panoramas: 2, height: 64}}
      matterport_layout: {heights: [64], homes: {homes: 5, panoramas: 2, height: 128}}
      zind: {heights: [64, 128], homes: {homes: 5, panoramas: 5}}
    only: [ehc_mhsa, depth_stanford2d3d, depth_stanford2d3d_blind, semantic_rgb, layout_hohonet, psmnet]
    every: {recipe: {steps: 2, batch: 2, pretrained: false}}
