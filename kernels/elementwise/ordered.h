/* The loops that read the same for bool, the integers and the floats. */
#pragma once

#include "kernels/elementwise/loop.h"
#include "kernels/template.h"

BINARY(eq, elem, uint8_t, a == b)
BINARY(ne, elem, uint8_t, a != b)
BINARY(lt, elem, uint8_t, a < b)
BINARY(le, elem, uint8_t, a <= b)
LOOP(gt) { return lt_loop(count, (const void *[]){operands[1], operands[0]}, result, 0); }
LOOP(ge) { return le_loop(count, (const void *[]){operands[1], operands[0]}, result, 0); }
TERNARY(select, uint8_t, elem, a ? b : c)

#define ORDERED_ENTRIES                                                                                      \
    [TD_FN_EQ] = {eq_loop, LIGHT}, [TD_FN_NE] = {ne_loop, LIGHT}, [TD_FN_LT] = {lt_loop, LIGHT},             \
    [TD_FN_LE] = {le_loop, LIGHT}, [TD_FN_GT] = {gt_loop, LIGHT}, [TD_FN_GE] = {ge_loop, LIGHT},             \
    [TD_FN_SELECT] = {select_loop, LIGHT}
