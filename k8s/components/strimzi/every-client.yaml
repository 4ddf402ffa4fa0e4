apiVersion: apps/v1
kind: Deployment
metadata: {name: every-client}
spec:
  template:
    spec:
      containers:
        - name: turngate
          env:
            - {name: TURNGATE_SECURITY_PROTOCOL, value: SASL_SSL}
            - {name: TURNGATE_SSL_CA_FILE, value: /kafka-tls/ca.crt}
            - {name: TURNGATE_SASL_MECHANISM, value: SCRAM-SHA-512}
            - {name: TURNGATE_SASL_USERNAME, value: turngate-ring}
            - {name: TURNGATE_SASL_PASSWORD, valueFrom: {secretKeyRef: {name: turngate-ring, key: password}}}
      volumes:
        - {name: kafka-tls, secret: {secretName: cluster-ca-cert, optional: false}}
