# S′ is built from the training set alone, and then scored by each network trained on that set.


use rule sample as s_prime with:
    output:
        pipeline.output("s_prime"),


use rule sample as score_s_prime with:
    output:
        pipeline.output("score_s_prime"),


use rule sample as slices with:
    output:
        pipeline.output("slices"),


use rule sample as stochastic_s_prime with:
    output:
        pipeline.output("stochastic_s_prime"),
