- name: a vars plugin runs for each use of hostvars
  debug: {msg: "{{ hostvars.h1.vars_call < hostvars.h1.vars_call }}"}
