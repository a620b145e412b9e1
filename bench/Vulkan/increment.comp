#version 450

layout(push_constant) uniform Words { uint base[3], token, start; };
layout(binding = 0) buffer Counter { uint counter[]; };

void main() { counter[start] += 1; }
