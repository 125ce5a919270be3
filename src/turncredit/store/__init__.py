"""The workflow's cache in data/, and its snapshots in DVC.

Each cached folder, called an artifact, is named by a hash of its settings, code and inputs. It
holds a record.json that says what made it.
"""
