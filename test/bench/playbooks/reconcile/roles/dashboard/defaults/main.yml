dashboard_namespace: "{{ instance }}"
dashboard_labels:
  app.kubernetes.io/name: dashboard
  app.kubernetes.io/part-of: monitoring
dashboard_defaults:
  replicas: 1
  image: {name: registry.example.org/dashboard, tag: "1.8"}
  server: {port: 20001, metrics: true}
dashboard_spec:
  replicas: 2
  server: {port: 8443}
