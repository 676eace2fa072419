# Certificates for other risks than the error, on three public tables. docs/reference/data.md says where they
# come from. Put your copies into the folder that you run from, or change the paths.
studies:
  power-plant:
    description: The absolute error of a power plant's predicted output, in MW.
    data:
      name: file
      path: power-plant.txt
      header: false
      label: -1
      repeats: copies
      standardise: 100
      test_fraction: 0.1
    risk: {name: absolute, range: [400, 500]}
    model: {name: mlp, hidden: [], init: zeros}
    train: &adam
      {optimizer: adam, lr: 0.01, batch_size: 100, shuffle: true, schedule: cosine, stop: {epochs: 20}}
    sizes: [all]
    analyses:
      hold_out: {}
      pac_bayes:
        epochs: 100
        mc_draws: 20000000
        shared_variance: true
        grid: &models
          model.hidden: [[], [4], [8]]
          model.init: [xavier, zeros]
      code_length: {epochs: 40, grid: *models}
      pick_to_learn: {learner: kernel, order: random}
      margin_bounds: {}

  mammography:
    description: The balanced error and each class's error, where one row in 43 is a calcification.
    data: &mammograms
      {name: file, path: mammography.csv, header: false, label: -1, repeats: draws, standardise: 200}
    risk: {name: balanced_error}
    model: &linear {name: mlp, hidden: [], init: zeros}
    train: {<<: *adam, loss: logistic}
    sizes: [all]
    analyses: &from-the-sample
      pac_bayes: {epochs: 100, mc_draws: 5000000, shared_variance: true, grid: *models}
      code_length: {epochs: 40, grid: *models}
      pick_to_learn: {learner: kernel, order: nearest}

  mammography-misses:
    description: The false-negative rate alone, which is tighter than as a part of the balanced error.
    data: *mammograms
    risk: {name: class_error, label: 1}
    model: *linear
    train: {<<: *adam, loss: logistic}
    sizes: [all]
    analyses: *from-the-sample

  readmission:
    description: Whether a diabetic patient returns to hospital, certified for a new patient.
    data:
      name: file
      path: diabetic_data.csv.gz
      label: readmitted
      groups: patient_nbr
      features:
        [age, time_in_hospital, num_lab_procedures, num_medications, number_outpatient,
         number_emergency, number_inpatient, number_diagnoses, discharge_disposition_id,
         admission_source_id, diabetesMed]
      categories: [discharge_disposition_id, admission_source_id]
      repeats: draws
      standardise: 500
    risk: {name: brier}
    model: *linear
    train: {<<: *adam, loss: softmax_ce, batch_size: 250, stop: {epochs: 5}}
    sizes: [all]
    analyses:
      hold_out: {}
      pac_bayes:
        prior: split
        prior_fraction: 0.3
        epochs: 10
        mc_draws: 5000000
        shared_variance: true
        grid:
          <<: *models
          analyses.pac_bayes.prior: [initialisation, split]
