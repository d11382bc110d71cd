letters: [a, b]
settings: {depth: 1, names: [x]}
members: !!set {1}
number: "{{ inventory_hostname[1:] | int }}"
double: "{{ number | int * 2 }}"
title: "{{ inventory_hostname | upper }} {{ double }}"
counted: "{{ inventory_hostname | own.things.count }}"
twin: "h{{ number | int + 2 }}"
broken: "{{ nowhere.at_all }}"
half_broken: [fine, "{{ nowhere }}"]
meddler: "{{ lookup('own.things.meddle') }}"
appender: "{{ letters.append('z') }}{{ letters }}"
inline_secret: !vault |
          $ANSIBLE_VAULT;1.1;AES256
          65623932313061383363613935326662663233333562353730616236353831333630643736653265
          3830346239623039386233633830313865663863363133610a343132353334343361363562646535
          35396265643536343238376362363533643134636432666437353664336438393961373639373233
          6262353930386237650a353537316462303137393636326532313561643266393532353766656536
          62346539303230346534343938636438326534643038666361393562396337653639

