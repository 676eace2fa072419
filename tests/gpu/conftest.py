collect_ignore = ["checks.py", "run.py", "stages.py", "stand_in.py"]  # for processes of their own
