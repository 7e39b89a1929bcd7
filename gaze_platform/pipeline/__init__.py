"""What is out of date in a study, and the steps that renew it."""
