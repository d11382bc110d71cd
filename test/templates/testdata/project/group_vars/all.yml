letters: [a, b]
settings: {depth: 1, names: [x]}
number: "{{ inventory_hostname[1:] | int }}"
double: "{{ number | int * 2 }}"
title: "{{ inventory_hostname | upper | shout }} {{ double }}"
broken: "{{ nowhere.at_all }}"
half_broken: [fine, "{{ nowhere }}"]
meddler: "{{ lookup('meddle') }}"
around_meddler: "{% set t = tree %}{{ meddler }} {{ t }} {{ tree }}"
appender: "{{ letters.append('z') }}{{ letters }}"
hen: "{{ egg }}"
egg: "{{ hen }}"
