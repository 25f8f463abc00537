// The CPU, for the host section and for sim.

#define AP_FN inline
#define AP_TABLE static const
