data_config:
  train_labels_path:
  - instance_train.slp
  val_labels_path:
  - instance_validation.slp
  validation_fraction: 0.1
  use_same_data_for_val: false
  test_file_path: null
  provider: LabelsReader
  user_instances_only: true
  data_pipeline_fw: torch_dataset_cache_img_memory
  cache_img_path: null
  use_existing_imgs: false
  delete_cache_imgs_after_training: true
  parallel_caching: true
  cache_workers: 0
  preprocessing:
    ensure_rgb: false
    ensure_grayscale: false
    max_height: 192
    max_width: 192
    scale: 1.0
    crop_size: 48
    min_crop_size: 100
    crop_padding: null
    crop_mode: fixed
    crop_bbox_aspect: square
    crop_bbox_padding: 0.1
    crop_bbox_min_size: null
    tiling:
      enabled: false
      tile_size: null
      overlap: null
      min_overlap_fraction: 0.25
      blend: gaussian
      sigma_scale: 0.125
      tile_batch_size: null
      accumulator_device: auto
      cpu_thresh: 0.4
      sampling: foreground
      tile_fg_fraction: 0.5
      samples_per_frame: null
      center_jitter: 0.5
      min_visible_keypoints: 1
      steps_per_epoch: null
      full_frame_pass: false
    burn_in: false
    background_fill: black
    crop_centering: auto
  use_augmentations_train: true
  augmentation_config:
    intensity:
      uniform_noise_min: 0.0
      uniform_noise_max: 0.04
      uniform_noise_p: 0.0
      gaussian_noise_mean: 0.0
      gaussian_noise_std: 0.02
      gaussian_noise_p: 0.0
      contrast_min: 0.9
      contrast_max: 1.1
      contrast_p: 0.0
      brightness_min: 0.9
      brightness_max: 1.1
      brightness_p: 0.0
    geometric:
      rotation_min: -15.0
      rotation_max: 15.0
      rotation_p: 0.0
      scale_min: 0.9
      scale_max: 1.1
      scale_p: 0.0
      translate_width: 0.06
      translate_height: 0.06
      translate_p: 1.0
      affine_p: 0.0
      erase_scale_min: 0.0001
      erase_scale_max: 0.01
      erase_ratio_min: 1.0
      erase_ratio_max: 1.0
      erase_p: 0.0
      mixup_lambda_min: 0.01
      mixup_lambda_max: 0.05
      mixup_p: 0.0
      flip_p: 0.0
  use_negative_frames: false
  negative_loss_weight: 1.0
  skeletons:
  - nodes:
    - name: head
    - name: thorax
    - name: abdomen
    edges:
    - source:
        name: head
      destination:
        name: thorax
    - source:
        name: thorax
      destination:
        name: abdomen
    symmetries: []
    name: null
  identity: null
  split: null
  centroids_from_masks: null
  bbox_source: auto
  bbox_padding: 0.0
model_config:
  init_weights: default
  pretrained_backbone_weights: null
  pretrained_head_weights: null
  backbone_config:
    unet:
      in_channels: 1
      kernel_size: 3
      filters: 12
      filters_rate: 1.5
      max_stride: 8
      stem_stride: null
      middle_block: true
      up_interpolate: true
      stacks: 1
      convs_per_block: 2
      output_stride: 2
    convnext: null
    swint: null
    pretrained: null
  head_configs:
    single_instance: null
    centroid: null
    centered_instance:
      confmaps:
        part_names:
        - head
        - thorax
        - abdomen
        anchor_part: thorax
        centroid_method: null
        centroid_fallback: null
        sigma: 1.25
        output_stride: 2
        loss_weight: 1.0
    bottomup: null
    multi_class_bottomup: null
    multi_class_topdown: null
    bottomup_segmentation: null
    centered_instance_segmentation: null
    semantic_segmentation: null
    embedding: null
    bbox_centernet: null
    bbox_ssd: null
  total_params: 74708
trainer_config:
  train_data_loader:
    batch_size: 8
    num_workers: 0
    shuffle: true
  val_data_loader:
    batch_size: 8
    num_workers: 0
    shuffle: false
  model_ckpt:
    save_top_k: 1
    save_last: null
    monitor: val/loss
    mode: min
  trainer_devices: auto
  trainer_device_indices: null
  trainer_accelerator: auto
  profiler: null
  trainer_strategy: auto
  enable_progress_bar: false
  min_train_steps_per_epoch: 200
  train_steps_per_epoch: 366
  visualize_preds_during_training: false
  keep_viz: false
  viz_img_format: png
  max_epochs: 28
  seed: 0
  use_wandb: false
  save_ckpt: true
  ckpt_dir: models
  run_name: instance
  resume_ckpt_path: null
  wandb:
    entity: null
    project: null
    name: instance
    save_viz_imgs_wandb: false
    api_key: null
    wandb_mode: null
    prv_runid: null
    group: null
    current_run_id: null
    viz_enabled: true
    viz_boxes: false
    viz_masks: false
    viz_box_size: 5.0
    viz_confmap_threshold: 0.1
    log_viz_table: false
    delete_local_logs: null
  optimizer_name: Adam
  optimizer:
    lr: 0.002
    amsgrad: false
  lr_scheduler:
    step_lr:
      step_size: 11
      gamma: 0.3
    reduce_lr_on_plateau:
      threshold: 1.0e-06
      threshold_mode: abs
      cooldown: 3
      patience: 5
      factor: 0.5
      min_lr: 1.0e-08
    cosine_annealing_warmup: null
    linear_warmup_linear_decay: null
  early_stopping:
    min_delta: 0.0
    patience: 1
    stop_training_on_plateau: false
  online_hard_keypoint_mining:
    online_mining: false
    hard_to_easy_ratio: 2.0
    min_hard_keypoints: 2
    max_hard_keypoints: null
    loss_scale: 5.0
  zmq:
    controller_port: null
    controller_polling_timeout: 10
    publish_port: null
  eval:
    enabled: false
    frequency: 1
    oks_stddev: 0.025
    oks_scale: null
    match_threshold: 50.0
    select_metric: rank1
name: ''
description: ''
sleap_nn_version: 0.3.5
filename: ''
