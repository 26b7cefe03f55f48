#define OWN(name) gcc_##name
#define OTHER(name) our_##name
#include "calls.h"
