// Lines that only jump.
int rounds;

static void count(void) {
    while (1) { // STOP loop
        if (++rounds < 2)
            continue; // STOP continue
        if (rounds == 2)
            break; // STOP break
    }
}

int main(void) {
    count();
    return rounds - 2;
}
