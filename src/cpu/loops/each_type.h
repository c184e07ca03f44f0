/* Includes typed.h for each dtype that is computed in, or with COMMON_TYPES_ONLY for some. */

#define TYPE s32
#define KIND KIND_SIGNED
#include "typed.h"
#define TYPE s64
#define KIND KIND_SIGNED
#define WIDE
#include "typed.h"
#define TYPE f32
#define KIND KIND_REAL
#include "typed.h"
#define TYPE f64
#define KIND KIND_REAL
#define WIDE
#include "typed.h"
#define TYPE c32
#define KIND KIND_COMPLEX
#include "typed.h"
#define TYPE c64
#define KIND KIND_COMPLEX
#define WIDE
#include "typed.h"

#ifndef COMMON_TYPES_ONLY
#define TYPE b8
#define KIND KIND_BOOLEAN
#include "typed.h"
#define TYPE s8
#define KIND KIND_SIGNED
#include "typed.h"
#define TYPE u8
#define KIND KIND_UNSIGNED
#include "typed.h"
#define TYPE s16
#define KIND KIND_SIGNED
#include "typed.h"
#define TYPE u16
#define KIND KIND_UNSIGNED
#include "typed.h"
#define TYPE u32
#define KIND KIND_UNSIGNED
#include "typed.h"
#define TYPE u64
#define KIND KIND_UNSIGNED
#define WIDE
#include "typed.h"
#endif
