# meta/argument_specs.yml describes these.
turbod_prefix: /usr/local
turbod_source: ""
turbod_copy_binaries: true
turbod_set_interpreter: true
