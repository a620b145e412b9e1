//===- Planted.h - Mistakes in a header -----------------------------------===//

#ifndef SLUICE_UTILS_TIDY_PLANTED_H
#define SLUICE_UTILS_TIDY_PLANTED_H

int planted = 0; // finds misc-definitions-in-headers

inline int *makeNull() { return 0; } // finds modernize-use-nullptr

#endif // SLUICE_UTILS_TIDY_PLANTED_H
