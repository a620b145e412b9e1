// Faults at site 1 if the element of its block is negative.
#version 450

layout(push_constant) uniform Words { uint base[3], token, start; };
layout(binding = 0) readonly buffer X { int x[]; };
layout(binding = 1) buffer Fault {
  uint token, site;
  ivec2 values[4];
} fault;

void main() {
  uint i = base[0] + gl_WorkGroupID.x;
  if (x[start + i] < 0 && atomicCompSwap(fault.token, 0, token) == 0) {
    fault.site = 1;
    fault.values[0] = ivec2(i, 0);
    fault.values[1] = ivec2(x[start + i], -1);
  }
}
