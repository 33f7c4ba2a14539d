#include <stdio.h>

int main(void) { return puts("tensord " TD_VERSION) < 0; }
