SONAME := libnsprobe.so.1
API_OBJECTS := $(filter $(BUILD)/src/api/%,$(CORE_OBJECTS))

all: $(BUILD)/libnsprobe.so

$(BUILD)/$(SONAME): $(API_OBJECTS) $(BUILD)/core.a src/api/libnsprobe.map
	@echo "  LINK $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME),--version-script,src/api/libnsprobe.map,--no-undefined \
		-o $@ $(API_OBJECTS) $(BUILD)/core.a $(LIBS)

$(BUILD)/libnsprobe.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@
