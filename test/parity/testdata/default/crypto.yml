# Ed25519 signatures are deterministic, so everything made from a fixed key can be compared.
- name: a fixed key
  command:
    argv:
      - "{{ ansible_playbook_python }}"
      - -c
      - |
        from cryptography.hazmat.primitives import serialization as s
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
        key = Ed25519PrivateKey.from_private_bytes(bytes(32))
        open("key", "wb").write(key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()))
    chdir: "{{ dir }}"
- name: openssl_privatekey
  community.crypto.openssl_privatekey: {path: "{{ dir }}/random", type: Ed25519}
  vars: {volatile: [content, fingerprint, public_key, public_key_fingerprints]}
- name: openssl_privatekey_info
  community.crypto.openssl_privatekey_info: {path: "{{ dir }}/key"}
- name: openssl_publickey
  community.crypto.openssl_publickey: {path: "{{ dir }}/public", privatekey_path: "{{ dir }}/key"}
  diff: true
- name: openssl_csr
  community.crypto.openssl_csr: {path: "{{ dir }}/csr", privatekey_path: "{{ dir }}/key", common_name: example.test}
- name: openssl_signature
  community.crypto.openssl_signature: {path: "{{ dir }}/public", privatekey_path: "{{ dir }}/key"}
- name: "fails: x509_certificate_info of something else"
  community.crypto.x509_certificate_info: {path: "{{ dir }}/public"}
