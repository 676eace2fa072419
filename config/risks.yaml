# Certificates for other risks than the error, on three public tables from the UCI repository and
# from Woods et al. (1993). Put your copies into the folder that you run from, or change the paths.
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
    model: {name: mlp, hidden: [8]}
    train: {optimizer: adam, lr: 0.01, batch_size: 100, shuffle: true, schedule: cosine, stop: {epochs: 40}}
    sizes: [all]
    analyses:
      hold_out: {}
      pac_bayes: {epochs: 200, mc_draws: 5000000, shared_variance: true}
      code_length: {epochs: 40}
      pick_to_learn: {learner: kernel, order: random}
      disagreement: {surrogate: code_length}
      margin_bounds: {}

  mammography:
    description: The balanced error and each class's error, where one row in 43 is a calcification.
    data:
      name: file
      path: mammography.csv
      header: false
      label: -1
      repeats: draws
      standardise: 200
    risk: {name: balanced_error}
    model: {name: mlp, hidden: []}
    train: {optimizer: adam, loss: logistic, lr: 0.01, batch_size: 100, shuffle: true, stop: {epochs: 10}}
    sizes: [all]
    analyses:
      hold_out: {}
      pac_bayes: {epochs: 100, mc_draws: 5000000, shared_variance: true}
      code_length: {epochs: 40}
      pick_to_learn: {learner: kernel, order: nearest}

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
    model: {name: mlp, hidden: []}
    train: {optimizer: adam, loss: softmax_ce, lr: 0.003, batch_size: 250, shuffle: true, stop: {epochs: 5}}
    sizes: [all]
    analyses:
      hold_out: {}
      pac_bayes: {epochs: 10, mc_draws: 5000000, shared_variance: true}
      code_length: {}
