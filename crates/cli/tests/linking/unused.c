int never_referenced(void);
int dropped_because_undefined(void);

int dropped_variable = 1;
int dropped_function(void) { return dropped_because_undefined() + dropped_variable; }

__attribute__((used, retain)) static int kept_variable = 2;
__attribute__((used, retain)) static int kept_function(void) { return 3; }

int main(void) { return 0; }
