# kubectl apply -k deploy/kubernetes, once the Secret exists: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [statefulset.yaml, service.yaml]
images:
  - name: fraud-monitor
    newName: fraud-monitor  # where you pushed the image
    newTag: 0.1.0
# The name gets a hash of the file, so a changed config restarts the pod.
configMapGenerator:
  - name: fraud-monitor
    files: [config.yaml]
