// Stores the words of its scalars, which are too many to push. A block a word.
#version 450

layout(push_constant) uniform Header { uint base[3], token; };
layout(binding = 0) writeonly buffer Y { uint y[]; };
layout(binding = 1) readonly buffer Words { uint words[]; };

void main() {
  uint i = base[0] + gl_WorkGroupID.x;
  y[words[4] + i] = words[5 + i];
}
