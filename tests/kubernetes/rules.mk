.PHONY: check-kubernetes
check-kubernetes: image
	@tests/kubernetes/run $(DIST)/nsprobe-$(VERSION).oci.tar
