from broadcasts import old_names

old_names.install()
