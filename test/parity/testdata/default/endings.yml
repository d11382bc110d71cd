- name: ping
  ping: {data: "é \\ ' \""}
- name: "fails: ping crashes"
  ping: {data: crash}
- name: "fails: unknown argument"
  ping: {nonsense: 1}
- name: warnings
  unruly: {how: warn}
- name: no warnings, and awkward values
  unruly: {way: plain, value: {none: null, "no": false, list: [1.5, "", {}]}}
- name: a secret, twice
  unruly: {password: correct-horse, value: correct-horse battery}
  loop: [1, 2]
- name: "fails: raises"
  unruly: {how: raise}
- name: "fails: prints and exits"
  unruly: {how: exit}
- name: "fails: returns"
  unruly: {how: return}
