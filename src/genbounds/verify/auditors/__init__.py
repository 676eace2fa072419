"""Each method has an auditor here, in a module of the method's name.

Its ``AUDITORS`` say, by theorem and predictor, how to gather a row's evidence and how to check it.
"""
