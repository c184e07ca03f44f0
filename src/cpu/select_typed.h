/* Quickselect for one floating type T. Included once for each. */

/* Moves the values below `pivot`, or with `or_equal` also those equal to it, to the front, and
 * gives how many they are. It has no branch to mispredict. */
static inline int64_t OWN(partition)(T *values, int64_t n, T pivot, bool or_equal) {
    int64_t front = 0;
    for (int64_t i = 0; i < n; i++) {
        T value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += or_equal ? value <= pivot : value < pivot;
    }
    return front;
}

/* The median of three values at scattered places, so that no ordinary pattern is a bad case. */
static T OWN(choose_pivot)(const T *values, int64_t n, uint64_t *state) {
    T drawn[3];
    for (int i = 0; i < 3; i++) {
        *state = *state * 6364136223846793005U + 1442695040888963407U;
        drawn[i] = values[(*state >> 16) % (uint64_t)n];
    }
    T low = drawn[0] < drawn[1] ? drawn[0] : drawn[1];
    T high = drawn[0] < drawn[1] ? drawn[1] : drawn[0];
    return drawn[2] < low ? low : drawn[2] > high ? high : drawn[2];
}

/* Puts the value that belongs at `place` there, with none greater before it or less after. */
static void OWN(settle)(T *values, int64_t n, int64_t place) {
    for (uint64_t state = (uint64_t)n; n > 1;) {
        T pivot = OWN(choose_pivot)(values, n, &state);
        int64_t below = OWN(partition)(values, n, pivot, false);
        if (place < below) {
            n = below;
            continue;
        }
        if (below == 0) {
            below = OWN(partition)(values, n, pivot, true);
            if (place < below)
                return;
        }
        values += below;
        place -= below;
        n -= below;
    }
}

static void OWN(select_run)(const lna_selection *selection, int64_t run) {
    T *values = (T *)selection->values + run * selection->length;
    T *out = (T *)selection->out + run * selection->count;
    const int64_t *places = selection->places + run * selection->count;
    int64_t numbers = OWN(partition)(values, selection->length, INFINITY, true), start = 0;
    for (int64_t i = 0; i < selection->count; i++) {
        start = places[i] < start ? 0 : start;
        if (places[i] < numbers) {
            OWN(settle)(values + start, numbers - start, places[i] - start);
            start = places[i];
        }
        out[i] = values[places[i]];
    }
}

#undef T
#undef OWN
