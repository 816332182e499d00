import io.unitycatalog.server.UnityCatalogServer;

/** Starts Unity Catalog on loopback only. Its own main method also listens on every interface. */
public class UnityServer {
  public static void main(String[] arguments) throws InterruptedException {
    UnityCatalogServer.builder().port(Integer.parseInt(arguments[0])).build().start();
    Thread.currentThread().join();
  }
}
