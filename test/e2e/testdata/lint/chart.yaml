---
# Source: shop/templates/disabled.yaml
---
# Source: shop/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: redis
  labels:
    app: shop
    app: shop
spec:
  ports:
    - name: client
      port: 6379
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: not-a-service
spec:
  ports: none
---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  template:
    spec:
      containers:
        - name: web
          image: shop/web:1
          startupProbe: &probe
            exec:
              command: [curl, -f, "http://localhost:8080/ready"]
            periodSeconds: 2
          readinessProbe: *probe
          livenessProbe:
            exec:
              command: [redis-cli, -a, hunter2hunter2, ping]
