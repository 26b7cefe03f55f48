// A loop with a call in it, and more values than x86-32 has registers that survive one.

int weigh(int);

int best(const int *items, int count, int limit) {
    int best = -1, most = 0, skipped = 0;
    for (int i = 0; i < count; i++) {
        if (items[i] > limit) {
            skipped++;
            continue;
        }
        int weight = weigh(items[i]);
        if (weight > most) most = weight, best = i;
    }
    return best + skipped;
}
