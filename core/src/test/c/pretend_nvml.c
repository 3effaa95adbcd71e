/*
 * A library with NVML's ABI, for what one real card cannot show. It has four A100s, two on each
 * NUMA node, wired as bridged pairs. Compile with one of these to change that:
 *
 *   SWITCHED    every link goes to an NVSwitch, and only the field API tells a link's state
 *   LOST        GPU 1 has fallen off the bus
 *   MISMATCH    the library does not match the driver
 *   HUNG        the driver never answers
 *   OLD_DRIVER  the newer functions are missing
 *   MIG_DENIED  the caller may not see the second MIG instance of GPU 2
 */
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

enum { OK = 0, INVALID = 2, UNSUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6 };
enum { GPU_LOST = 15, VERSION_MISMATCH = 18 };
enum { GPUS = 4, LINKS = 12 };

typedef struct {
  char legacy_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
} pci_info;

typedef struct {
  unsigned id, scope;
  long long timestamp, latency;
  int type, status;
  union { double real; unsigned number; } value;
} field_value;

typedef struct {
  unsigned multiprocessors, copy_engines, decoders, encoders, jpeg, ofa, gpu_slices, compute_slices;
  unsigned long long mebibytes;
} attributes;

typedef const int *gpu;

/* The handles of GPU 2's MIG instances. Only the first has its profile in its name. */
enum { NAMED_MIG = 100, UNNAMED_MIG = 101 };

static const int indexes[GPUS] = {0, 1, 2, 3};
static const unsigned buses[GPUS] = {0x23, 0x24, 0x83, 0x84};

static int describe(unsigned bus, pci_info *pci) {
  *pci = (pci_info){.bus = bus};
  snprintf(pci->bus_id, sizeof pci->bus_id, "00000000:%02X:00.0", bus);
  return OK;
}

int nvmlInit_v2(void) {
#ifdef HUNG
  for (;;) pause();
#endif
#ifdef MISMATCH
  return VERSION_MISMATCH;
#endif
  return OK;
}

int nvmlShutdown(void) { return OK; }

const char *nvmlErrorString(int status) {
  return status == GPU_LOST ? "GPU is lost"
       : status == VERSION_MISMATCH ? "Driver/library version mismatch" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count) { return *count = GPUS, OK; }

int nvmlDeviceGetHandleByIndex_v2(unsigned index, gpu *handle) {
#ifdef LOST
  if (index == 1) return GPU_LOST;
#endif
  return *handle = &indexes[index], OK;
}

int nvmlDeviceGetPciInfo_v3(gpu g, pci_info *pci) { return describe(buses[*g], pci); }

int nvmlDeviceGetUUID(gpu g, char *text, unsigned size) {
  if (*g >= NAMED_MIG) return snprintf(text, size, "MIG-00000000-0000-4000-8000-000000000%d", *g), OK;
  return snprintf(text, size, "GPU-00000000-0000-4000-8000-00000000000%d", *g), OK;
}

int nvmlDeviceGetName(gpu g, char *text, unsigned size) {
  return snprintf(text, size, "NVIDIA A100-PCIE-40GB%s", *g == NAMED_MIG ? " MIG 1g.5gb+me" : ""), OK;
}

/* The minors are not in PCI order. */
int nvmlDeviceGetMinorNumber(gpu g, unsigned *minor) { return *minor = (*g + 2) % GPUS, OK; }

#ifdef SWITCHED
typedef struct {
  unsigned version;
  unsigned char cluster[16];
  int status;
  unsigned clique;
  unsigned char state;
  unsigned health;
} fabric_info;

/* GPU 1 is still registering, and GPU 2 has degraded bandwidth. */
int nvmlDeviceGetGpuFabricInfoV(gpu g, fabric_info *info) {
  if (info->version != (2u << 24 | sizeof *info)) return INVALID;
  *info = (fabric_info){info->version, {0xab, [15] = 1}, OK, 7, *g == 1 ? 2 : 3, *g == 2 ? 0xa9 : 0xaa};
  return OK;
}
#endif

int nvmlDeviceGetCpuAffinity(gpu g, unsigned words, unsigned long *mask) {
  return mask[0] = *g < 2 ? 0x0f0f : 0xf0f0, OK;
}

int nvmlDeviceGetMaxPcieLinkGeneration(gpu g, unsigned *generation) { return *generation = 4, OK; }

int nvmlDeviceGetMaxPcieLinkWidth(gpu g, unsigned *width) { return *width = 16, OK; }

int nvmlDeviceGetCurrPcieLinkWidth(gpu g, unsigned *width) { return *width = *g == 3 ? 8 : 16, OK; }

int nvmlDeviceGetTopologyCommonAncestor(gpu a, gpu b, int *level) {
  return *level = *a / 2 == *b / 2 ? 10 : 50, OK;
}

int nvmlDeviceGetP2PStatus(gpu a, gpu b, int capability, int *status) {
  return *status = *a / 2 == *b / 2 ? 0 : 5, OK;
}

int nvmlDeviceGetNvLinkVersion(gpu g, unsigned link, unsigned *version) { return *version = 4, OK; }

#ifdef SWITCHED
int nvmlDeviceGetFieldValues(gpu g, int count, field_value *field) {
  field->status = field->id == 165 && field->scope < LINKS ? OK : UNSUPPORTED;
  /* Link 0 of GPU 3 is down, and link 1 of every GPU is asleep. */
  field->value.number = *g == 3 && field->scope == 0 ? 0 : field->scope == 1 ? 2 : 1;
  return OK;
}

int nvmlDeviceGetNvLinkRemoteDeviceType(gpu g, unsigned link, int *type) { return *type = 2, OK; }
#else
int nvmlDeviceGetNvLinkState(gpu g, unsigned link, int *active) {
  return link < LINKS ? (*active = 1, OK) : INVALID;
}

int nvmlDeviceGetNvLinkRemotePciInfo_v2(gpu g, unsigned link, pci_info *pci) {
  return describe(buses[*g ^ 1], pci);
}

#ifndef OLD_DRIVER
int nvmlDeviceGetNvLinkRemoteDeviceType(gpu g, unsigned link, int *type) { return *type = 0, OK; }
#endif
#endif

#ifndef OLD_DRIVER
int nvmlDeviceGetMemoryAffinity(gpu g, unsigned words, unsigned long *mask, unsigned scope) {
  return scope == 0 ? (mask[0] = 1ul << (*g / 2), OK) : INVALID;
}

int nvmlDeviceGetMigMode(gpu g, unsigned *current, unsigned *pending) {
  return *current = *g == 2, *pending = 0, OK;
}

int nvmlDeviceGetMaxMigDeviceCount(gpu g, unsigned *count) { return *count = 7, OK; }

int nvmlDeviceGetMigDeviceHandleByIndex(gpu g, unsigned index, gpu *handle) {
  static const int instances[] = {NAMED_MIG, UNNAMED_MIG};
#ifdef MIG_DENIED
  if (index == 2) return NO_PERMISSION;
#endif
  return index == 0 || index == 2 ? (*handle = &instances[index / 2], OK) : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(gpu g, unsigned *id) { return *id = *g == NAMED_MIG ? 9 : 2, OK; }

int nvmlDeviceGetComputeInstanceId(gpu g, unsigned *id) { return *id = *g - NAMED_MIG, OK; }

int nvmlDeviceGetAttributes_v2(gpu g, attributes *out) {
  *out = *g == NAMED_MIG ? (attributes){.gpu_slices = 1, .compute_slices = 1, .mebibytes = 4864}
                         : (attributes){.gpu_slices = 3, .compute_slices = 1, .mebibytes = 19968};
  return OK;
}
#endif
