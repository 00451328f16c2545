// As part.c, through inline functions that the linker could confuse with another mode's.
#include <mstx/mstx.hpp>

extern "C" void PART() { mstx::mark(__func__); }
