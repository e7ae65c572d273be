---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: addons.k3s.cattle.io
spec:
  group: k3s.cattle.io
  scope: Namespaced
  names:
    kind: Addon
    plural: addons
    singular: addon
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Source
          type: string
          jsonPath: .spec.source
        - name: Checksum
          type: string
          jsonPath: .spec.checksum
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                source:
                  type: string
                checksum:
                  type: string
