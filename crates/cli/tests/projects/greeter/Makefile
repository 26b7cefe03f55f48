CFLAGS = -O2 -MMD -fexceptions
CXXFLAGS = -g -MMD

greeter: main.o greet.o answer.o
	$(CXX) $^ -o $@

-include main.d greet.d
