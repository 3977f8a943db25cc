import org.junit.Test;

/** Two tests that share a slow helper. */
public class CartTest {
    static void settle() throws Exception {
        Thread.sleep(300);
    }

    @Test
    public void total() throws Exception {
        settle();
    }

    @Test
    public void empty() throws Exception {
        settle();
    }
}
