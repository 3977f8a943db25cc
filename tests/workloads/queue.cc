// Sleeps under functions whose names are mangled. The last two are named as Rust's compiler would.
#include <unistd.h>

void older_rust() asm("_ZN6runner4pool4park17h0123456789abcdefE");
void newer_rust() asm("_RNvNtCs1234_6runner5timer4wait");

void newer_rust()
{
	usleep(30000);
}

void older_rust()
{
	newer_rust();
}

namespace jobs
{
template <typename Item> struct Queue {
	void take(const Item &)
	{
		older_rust();
	}
};
} // namespace jobs

int main()
{
	jobs::Queue<int>().take(1);
}
