#include <gtest/gtest.h>
#include <unistd.h>

static void slow_helper()
{
	usleep(100000);
}

TEST(Cart, Total)
{
	slow_helper();
}

TEST(Cart, Empty)
{
	slow_helper();
}
